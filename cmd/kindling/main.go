// Command kindling turns a short etcd and TLS spec into boot configs that work at
// first boot, or into an error that says why they would not.
package main

import (
	"os"

	"github.com/kindling-tls/kindling/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
