name: kindling
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The kindling project
license: Apache-2.0
description: |
  Boot configs for etcd whose TLS works at first boot
  kindling turns a short etcd and TLS spec into Ignition or cloud-init user
  data, or into an error that says why it would not work.
suggests: [openssh-client]
rpm:
  buildhost: localhost
contents:
  - {src: kindling, dst: /usr/bin/kindling, file_info: {mode: 0755}}
  - {src: kindling.1.gz, dst: /usr/share/man/man1/kindling.1.gz}
  - {src: completion.bash, dst: /usr/share/bash-completion/completions/kindling}
  - {src: completion.fish, dst: /usr/share/fish/vendor_completions.d/kindling.fish}
  - {src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_kindling, packager: deb}
  - {src: completion.zsh, dst: /usr/share/zsh/site-functions/_kindling, packager: rpm}
  - {src: LICENSE, dst: /usr/share/doc/kindling/copyright}
