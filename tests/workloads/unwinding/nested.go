// Spins in main.inner, below main.outer, on a goroutine of its own.
package main

var sum uint64

//go:noinline
func inner(n uint64) {
	var scratch [32]uint64
	for i := range scratch {
		scratch[i] = n * uint64(i)
	}
	sum += scratch[n%32]
}

//go:noinline
func outer(done chan bool) {
	for n := uint64(0); n < 15000000; n++ {
		inner(n)
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go outer(done)
	<-done
}
