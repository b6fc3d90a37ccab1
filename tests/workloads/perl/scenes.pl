# scenes.pl SCENE ARGUMENT...: see tests/e2e/test_interpreters.py.

use strict;
BEGIN { require(__FILE__ =~ s{[^/]*$}{Workload.pm}r) }

sub ping      { pong($_[0] - 1) }
sub pong      { $_[0] > 1 ? ping($_[0] - 1) : burn($ARGV[1] // 0.2) }
sub recursion { ping(@_) }

# Each is freed before the next, which gets its addresses.
sub churn {
    for my $number (1000 .. 1399) {
        eval qq{#line 1 "made_$number.pl"\nsub made_$number { burn(0.001) }};
        ($number % 2 ? \&odd : \&even)->(main->can("made_$number"));
        delete $main::{"made_$number"};
    }
}

sub even { $_[0]->() }
sub odd  { $_[0]->() }

sub left_leaf  { $_ > 3 }
sub right_leaf { $a <=> $b }
sub left       { List::Util::first(\&left_leaf, @_) }
sub right      { my @sorted = sort { right_leaf() } @_ }

# Nearly all of its time goes into calls and returns.
sub calls {
    require List::Util;
    my $deadline = cpu_time() + 0.5;
    while (cpu_time() < $deadline) {
        for (1 .. 200) {
            left(1, 2, 3);
            right(1, 2, 3);
        }
    }
}

sub with_eval          { eval { List::Util::sum(1, 2) } }
sub with_block         { for (1) { my $copy = $_ } }
sub with_sub           { left_leaf($_ + 1); 1 }
sub with_own_arguments { &List::Util::max }

# Each finds on the stacks what the first has left there.
sub leftovers {
    require List::Util;
    my $deadline = cpu_time() + 0.4;
    while (cpu_time() < $deadline) {
        for (1 .. 200) {
            with_eval(); with_block();
            with_eval(); with_sub();
            with_eval(); with_own_arguments(1);
        }
    }
}

sub called_back { burn(0.2) }

sub through_c {
    require List::Util;
    List::Util::first(\&called_back, 1);
}

sub in_xs     { my @many = 1 .. 20_000; List::Util::uniq(@many) for 1 .. 40 }
sub in_sort   { my @sorted = sort { burn(0.2) } 1, 2 }
sub in_eval   { eval { eval 'burn(0.2)' } }
sub in_thread { burn(0.2) }

sub kinds {
    require List::Util;
    in_xs();
    in_sort();
    in_eval();
    eval { require threads } and threads->create(\&in_thread)->join;
}

sub long_names {
    require Sub::Util;
    my $sub = eval '#line 1 "/' . 'd' x 600 . qq{/long.pl"\nsub { burn(0.1) }};
    Sub::Util::set_subname('main::' . 'n' x 600, $sub)->();
}

sub naps  { select undef, undef, undef, 0.05 for 1 .. 6 }
sub brief { burn(0.02) }

warm_up();
my $scene = shift;
main->can($scene)->(@ARGV);
