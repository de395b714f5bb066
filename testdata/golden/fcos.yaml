version: 1
os: fcos
platform: gcp
etcd:
  version: 3.5.36
  discovery: {url: "https://discovery.example.com/v2/keys/discovery/6c007a14"}
  tls:
    ca: ../certs/ca.pem
    server: {cert: "../certs/{node}-server.pem", key: "../certs/{node}-server-key.pem"}
    peer: {cert: "../certs/{node}-peer.pem", key: "../certs/{node}-peer-key.pem"}
    client: {cert: ../certs/client.pem, key: ../certs/client-key.pem}
proxy: {http: "http://proxy.example.com:3128", https: "http://proxy.example.com:3128", no_proxy: [.corp]}
nodes: [{name: etcd-1, address: "{PRIVATE_IPV4}"}]
