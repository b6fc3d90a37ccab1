// Spends half a second in new goroutines, each of which outgrows its stack several times.
package main

import "syscall"

//go:noinline
func deep(levels int) int {
	var padding [16]int
	padding[levels%16] = levels
	if levels == 0 {
		return 0
	}
	return deep(levels-1) + padding[levels*7%16]
}

func grow(done chan int) {
	done <- deep(300)
}

func main() {
	done := make(chan int)
	for used := (syscall.Rusage{}); used.Utime.Nano() < 5e8; syscall.Getrusage(0, &used) {
		go grow(done)
		<-done
	}
}
