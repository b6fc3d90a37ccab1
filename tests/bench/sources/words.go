// Formats, counts and sorts words, in a goroutine for each round, until it is killed.
package main

import (
	"fmt"
	"sort"
	"strings"
)

func rankWords(results chan<- []string) {
	var text strings.Builder
	for i := 0; i < 20000; i++ {
		fmt.Fprintf(&text, "w%d ", i*7919%5003)
	}
	words := strings.Fields(text.String())
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	sort.Slice(words, func(a, b int) bool { return counts[words[a]] > counts[words[b]] })
	results <- words
}

func main() {
	results := make(chan []string)
	go rankWords(results)
	for {
		go rankWords(results)
		<-results
	}
}
