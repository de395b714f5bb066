# Checks the spec on each pull request, and renders it on main. The store is in the
# repository, encrypted to pki.recipients, and kindling's source is a submodule.
name: etcd configs
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  render:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: actions/setup-go@v6
        with:
          go-version-file: kindling/go.mod
      - run: go -C kindling install ./cmd/kindling

      # --frozen: a certificate issued here would be lost with the runner.
      - name: Check and render
        run: kindling render cluster.yaml --frozen --strict --report github
        env:
          KINDLING_IDENTITY: ${{ secrets.KINDLING_IDENTITY }}

      # The configs hold keys, so they go to where the machines read them, and never
      # into a workflow artifact.
      - name: Deliver
        if: github.event_name == 'push'
        run: ./deliver.sh out/
