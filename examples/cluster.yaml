# Three etcd members on Flatcar, and the machines that use them, behind a
# corporate CA. kindling issues etcd's certificates, and keeps them in ./pki.
version: 1
name: prod
os: flatcar

etcd:
  version: 3.6.17
  ssl_dir: /var/ssl/certs
  options:
    heartbeat-interval: 150

nodes:
  - {name: etcd-1, address: 10.0.0.11}
  - {name: etcd-2, address: 10.0.0.12}
  - {name: etcd-3, address: 10.0.0.13}
  - {name: workers, roles: [etcd-client]}

trust:
  cas: [corp-root.pem]
