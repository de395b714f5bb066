version: 1
name: prod
os: flatcar
etcd: {version: 3.6.17, ssl_dir: /var/ssl/certs, options: {heartbeat-interval: 150}}
pki: {dir: store-1, validity: 99y, ca_validity: 99y}
trust: {cas: [../certs/corp.pem]}
ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA operator]
nodes:
  - {name: etcd-1, address: 10.0.0.11}
  - {name: etcd-2, address: "2001:db8::12"}
  - {name: etcd-3, address: etcd-3.example.com, peer_address: 10.1.0.13}
  - {name: app, roles: [etcd-client], client_owner: 1000}
