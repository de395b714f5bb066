version: 1
os: flatcar
platform: aws
etcd:
  version: 3.6.17
  tls:
    ca: ../certs/ca.pem
    server: {cert: "../certs/{node}-server.pem", key: "../certs/{node}-server-key.pem"}
    peer: {cert: "../certs/{node}-peer.pem", key: "../certs/{node}-peer-key.pem"}
    client: {cert: ../certs/client.pem, key: ../certs/client-key.pem}
trust: {cas: [../certs/corp.pem]}
nodes:
  - {name: etcd-1, address: 10.0.0.11}
  - {name: etcd-2, address: 10.0.0.12, os: linux}
  - {name: etcd-3, address: 10.0.0.13, os: fcos}
