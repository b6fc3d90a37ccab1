# parked.pl FILE: writes the backtrace of all kinds of frames, and sleeps in them.

use strict;
use warnings;
use utf8;
use List::Util ();

# caller() has the line of each call, and a frame the line within its sub.
sub note {
    my ($name, @calls) = '<main>';
    while (my @call = caller @calls) { unshift @calls, \@call }
    open my $file, '>:utf8', $ARGV[0] or die;
    for (@calls) {
        print $file join("\t", $$, $name, @$_[1, 2]), "\n";
        $name = $_->[3];
    }
    return 1000;
}

package Shop::Cart;

sub park { sleep main::note() }
sub DESTROY { park() }
sub 価格 { my $gone = bless {}; undef $gone; return }
sub größe { eval "\n\n価格(); 1" or die }

sub compare {
    my sub lexical { größe() }
    lexical();
}

sub total {
    my @sorted = sort { compare() } 1, 2;
    return @sorted;
}

sub new {
    eval {
        my $class = __PACKAGE__;
        List::Util::first { $class->total } 1;
    };
}

Shop::Cart->new;
