// Command kindling turns a short etcd and TLS spec into boot configs that work at
// first boot, or into an error that says why they would not.
package main

import (
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/kindling-tls/kindling/internal/cli"
	"github.com/kindling-tls/kindling/internal/safefile"
)

func main() {
	// Most runs are over before collecting would pay. A huge one collects as it must.
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(800)
		debug.SetMemoryLimit(200 << 20)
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
