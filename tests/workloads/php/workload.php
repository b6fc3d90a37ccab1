<?php
// What the PHP workloads share, as workload.py is for Python's. They run on every version from 7.4.

function cpu_time()
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function burn($seconds)
{
    $deadline = cpu_time() + $seconds;
    while (cpu_time() < $deadline) {
        for ($count = 0; $count < 100000; $count++) {
        }
    }
}

function warm_up()
{
    if (!getenv('WORKLOAD_GATED')) {
        return;
    }
    echo "ready\n";
    do {
        burn(0.005);
        [$input, $none] = [[STDIN], []];
    } while (!stream_select($input, $none, $none, 0, 1000));
    fgets(STDIN);
}
