# What the Perl workloads share, as workload.py is for Python's. They run on every version from 5.32.

use strict;
use warnings;
use Time::HiRes ();

sub cpu_time { return Time::HiRes::clock_gettime(Time::HiRes::CLOCK_THREAD_CPUTIME_ID()) }

sub burn {
    my $deadline = cpu_time() + shift;
    while (cpu_time() < $deadline) {
        for (1 .. 10_000) { }
    }
}

sub warm_up {
    return unless $ENV{WORKLOAD_GATED};
    syswrite STDOUT, "ready\n";
    burn(0.005) until select my $input = "\1", undef, undef, 0.001;
    readline STDIN;
}

1;
