<?php
// split.php SECONDS: three functions that take 50, 30 and 20% of the time.

require __DIR__ . '/workload.php';

class Cart
{
    public function total($size)
    {
        for ($left = 5 * $size, $sum = 1; $left > 0; $left--) {
            $sum = $sum * 3 % 1001;
        }
        return $sum;
    }

    public static function tax($size)
    {
        for ($left = 3 * $size, $sum = 1; $left > 0; $left--) {
            $sum = $sum * 3 % 1001;
        }
        return $sum;
    }
}

function ship($size)
{
    for ($left = 2 * $size, $sum = 1; $left > 0; $left--) {
        $sum = $sum * 3 % 1001;
    }
    return $sum;
}

function work($deadline)
{
    for ($size = 9973; cpu_time() < $deadline; $size = 5000 + $size * 75 % 9973) {
        (new Cart())->total($size);
        Cart::tax($size);
        ship($size);
    }
}

warm_up();
work(cpu_time() + $argv[1]);
