// Command kindling turns a short etcd and TLS spec into boot configs that work at
// first boot, or into an error that says why they would not.
package main

import (
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/kindling-tls/kindling/internal/cli"
	"github.com/kindling-tls/kindling/internal/safefile"
)

func main() {
	// Most runs are over before a first, late collection. One that gets that far is
	// large, and then keeps its heap tight.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(1000)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 40)
	}
	// Ctrl-C leaves no temporary file, which might hold a key.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		number, _ := (<-interrupts).(syscall.Signal)
		safefile.Halt()
		os.Exit(128 + int(number))
	}()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
