<?php
// parked.php FILE: writes the backtrace of all kinds of frames, and sleeps in them.

namespace Shop;

// A backtrace has the line of each call, and a frame the line within its function.
function write($trace)
{
    $text = '';
    $name = '{main}';
    foreach (array_reverse($trace) as $call) {
        $text .= implode("\t", [getmypid(), $name, $call['file'] ?? '', $call['line'] ?? 0]) . "\n";
        $name = (isset($call['class']) ? "$call[class]::" : '') . $call['function'];
    }
    file_put_contents($_SERVER['argv'][1], $text . getmypid() . "\tsleep\t\t0\n");
    return 1000;
}

function note()
{
    return write(debug_backtrace());
}

function park()
{
    \sleep(note());
}

function größe()
{
    if (PHP_VERSION_ID >= 80100) {
        (new \Fiber('Shop\park'))->start();
    }
    park();
}

function prices($depth)
{
    yield from $depth ? prices($depth - 1) : [eval("\n\nShop\größe();")];
}

class Cart
{
    public function __construct()
    {
        self::total();
    }

    public static function total()
    {
        array_map(function () {
            foreach (prices(3) as $price) {
            }
        }, [1]);
    }
}

file_put_contents("$argv[1].php", "<?php\nnew Shop\Cart();\n");
require_once "$argv[1].php";
