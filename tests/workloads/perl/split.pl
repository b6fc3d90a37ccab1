# split.pl SECONDS: three functions that take 50, 30 and 20% of the time.

use strict;
use warnings;
BEGIN { require(__FILE__ =~ s{[^/]*$}{Workload.pm}r) }

sub Cart::total { for (1 .. 5 * $_[1]) { } }
sub Cart::tax   { for (1 .. 3 * $_[0]) { } }
sub ship        { for (1 .. 2 * $_[0]) { } }

sub work {
    my ($deadline) = @_;
    for (my $size = 9973; cpu_time() < $deadline; $size = 5000 + $size * 75 % 9973) {
        Cart->total($size);
        Cart::tax($size);
        ship($size);
    }
}

warm_up();
work(cpu_time() + $ARGV[0]);
