#cloud-config
# A file belongs to a user of the same config.
users: [{name: etcd, system: true}]
write_files:
  - {path: /etc/etcd/token, owner: "etcd:etcd", content: secret}
