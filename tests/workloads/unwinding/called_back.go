// Go calls C, which calls Go again, for ever.
package main

/*
extern void leaf(void);
static void __attribute__((noinline)) in_c(void) { for (;;) leaf(); }
*/
import "C"

//export leaf
func leaf() {}

func main() {
	C.in_c()
}
