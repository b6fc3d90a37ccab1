# split.pl SECONDS: three functions that take 50, 30 and 20% of the time.

use strict;
use warnings;
BEGIN { require(__FILE__ =~ s{[^/]*$}{Workload.pm}r) }

# One operation does the work of all three. Loops of their own need not be equally fast.
my $bytes = 'a' x 750_000;
sub Cart::total { unpack '%32C' . 50 * $_[1], $bytes }
sub Cart::tax   { unpack '%32C' . 30 * $_[0], $bytes }
sub ship        { unpack '%32C' . 20 * $_[0], $bytes }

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
