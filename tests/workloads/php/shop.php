<?php
// A page with one slow function, which says whether the opcache has it.

function find_repeats($items)
{
    $repeats = 0;
    foreach ($items as $index => $item) {
        for ($other = 0; $other < $index; $other++) {
            $repeats += $items[$other] === $item;
        }
    }
    return $repeats;
}

echo json_encode([
    'repeats' => find_repeats(range(1, 1500)),
    'cached' => opcache_is_script_cached(__FILE__),
]);
