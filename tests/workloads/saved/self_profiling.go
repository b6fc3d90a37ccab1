// self_profiling CPU_FILE HEAP_FILE
//
// Has Go's runtime profile it: spin() burns CPU time, then hoard() keeps 64 blocks of 1 MiB.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var blocks [64][]byte
var sum int

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		for i := 0; i < 1000000; i++ {
			sum += i
		}
	}
}

//go:noinline
func hoard() {
	for i := range blocks {
		blocks[i] = make([]byte, 1<<20)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, err := os.Create(os.Args[1])
	check(err)
	heap, err := os.Create(os.Args[2])
	check(err)

	check(pprof.StartCPUProfile(cpu))
	spin()
	pprof.StopCPUProfile()

	hoard()
	runtime.GC()
	check(pprof.WriteHeapProfile(heap))
}
