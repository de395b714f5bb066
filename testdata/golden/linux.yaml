version: 1
name: prod
os: linux
etcd: {version: 3.7.4}
pki: {dir: store-1}
trust: {cas: [../certs/corp.pem], env: {TOOL_CA: "{bundle}", ODD: "100% \"$HOME\" it's"}}
nodes: [{name: etcd-1, address: 10.0.0.11}]
