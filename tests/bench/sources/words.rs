//! Formats, counts and sorts words, in two threads, until it is killed.
use std::collections::HashMap;

fn rank_words() -> usize {
    let text: String = (0..20_000).map(|i| format!("w{} ", i * 7919 % 5003)).collect();
    let mut counts = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort();
    ranked.len()
}

fn work() {
    while rank_words() > 0 {}
}

fn main() {
    std::thread::spawn(work);
    work();
}
