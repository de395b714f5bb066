package translate_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/kindling-tls/kindling/pki"
	"github.com/kindling-tls/kindling/schema"
	"github.com/kindling-tls/kindling/translate"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	spec, diags := schema.Parse("cluster.yaml", []byte(`
version: 1
os: flatcar
etcd: {version: 3.6.17}
nodes:
  - {name: etcd-1, address: 10.0.0.11}
  - {name: app, roles: [etcd-client], os: linux}
`), dir)
	if err := diags.Err(); err != nil {
		log.Panic(err)
	}
	ids, diags := pki.Ensure(spec, pki.Options{})
	if err := diags.Err(); err != nil {
		log.Panic(err)
	}
	configs, diags := translate.Render(spec, ids, translate.Options{Now: time.Now()})
	if err := diags.Err(); err != nil {
		log.Panic(err)
	}
	// Save the new CA before any config that depends on it leaves the process.
	if err := ids.Commit(); err != nil {
		log.Panic(err)
	}

	if ca, issued := ids.Get("etcd/ca"); issued {
		fmt.Println("the CA is", ca.Cert.Subject)
	}
	for _, config := range configs {
		fmt.Printf("%s starts with %.13s\n", config.Filename, config.Data)
	}
	// Output:
	// the CA is CN=kindling etcd CA
	// etcd-1.ign starts with {"ignition":{
	// app.yaml starts with #cloud-config
}
