<?php
// scenes.php SCENE ARGUMENT...: see tests/e2e/test_interpreters.py.

require __DIR__ . '/workload.php';

function ping($depth)
{
    pong($depth - 1);
}

function pong($depth)
{
    $depth > 1 ? ping($depth - 1) : burn($_SERVER['argv'][3] ?? 0.2);
}

function recursion($depth)
{
    ping((int)$depth);
}

// Each is freed before the next, which gets its addresses.
function churn()
{
    $folder = getenv('SCRATCH');
    for ($number = 1000; $number < 1400; $number++) {
        file_put_contents("$folder/made_$number.php", '<?php burn(0.001);');
        $number % 2 ? odd("$folder/made_$number.php") : even("$folder/made_$number.php");
    }
}

function even($file)
{
    include $file;
}

function odd($file)
{
    include $file;
}

function left_leaf($number)
{
    return $number + 1;
}

function right_leaf($number)
{
    yield $number - 1;
}

function left($list)
{
    return array_map('left_leaf', $list);
}

function right($list)
{
    foreach ($list as $number) {
        iterator_to_array(right_leaf($number));
    }
}

// Nearly all of its time goes into calls and returns.
function calls()
{
    for ($deadline = cpu_time() + 0.5; cpu_time() < $deadline;) {
        for ($round = 0; $round < 200; $round++) {
            left([1, 2, 3]);
            right([1, 2, 3]);
        }
    }
}

function throws()
{
    throw new Exception();
}

function passes()
{
    throws();
}

function exceptions()
{
    for ($deadline = cpu_time() + 0.4; cpu_time() < $deadline;) {
        for ($round = 0; $round < 200; $round++) {
            try {
                passes();
            } catch (Exception $exception) {
            }
        }
    }
}

function called_back()
{
    burn(0.2);
}

function through_c($library)
{
    FFI::cdef('void call_back(void (*)(void));', $library)->call_back('called_back');
}

function delegates($depth)
{
    yield from $depth ? delegates($depth - 1) : [burn(0.2)];
}

function generators($depth)
{
    iterator_to_array(delegates((int)$depth));
}

function long_names()
{
    $name = str_repeat('n', 600);
    $folder = getenv('SCRATCH') . str_repeat('/' . str_repeat('d', 200), 3);
    mkdir($folder, 0700, true);
    file_put_contents("$folder/long.php", "<?php function $name() { burn(0.1); }");
    require "$folder/long.php";
    $name();
}

function naps()
{
    for ($nap = 0; $nap < 6; $nap++) {
        usleep(50000);
    }
}

function brief()
{
    burn(0.02);
}

warm_up();
$argv[1](...array_slice($argv, 2));
