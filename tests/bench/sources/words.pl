# Formats, splits, counts and sorts words until it is killed.
use strict;
use warnings;

while (1) {
	my $text = join ' ', map { sprintf 'w%d', $_ * 7919 % 5003 } 1 .. 20_000;
	my %counts;
	$counts{$1}++ while $text =~ /(\w+)/g;
	my @ranked = sort { $counts{$b} <=> $counts{$a} or $a cmp $b } keys %counts;
}
