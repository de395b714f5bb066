# locksmith has the CA, and no certificate.
etcd:
  version: 3.3.20
  listen_client_urls: https://0.0.0.0:2379
  advertise_client_urls: https://10.0.0.11:2379
  cert_file: /etc/ssl/certs/server.crt
  key_file: /etc/ssl/certs/server.key
locksmith:
  reboot_strategy: etcd-lock
  etcd_endpoints: https://10.0.0.11:2379
  etcd_cafile: /etc/ssl/certs/ca.crt
storage:
  files:
    - {path: /etc/ssl/certs/ca.crt, filesystem: root, contents: {local: ca.pem}}
    - {path: /etc/ssl/certs/server.crt, filesystem: root, contents: {local: etcd-1-server.pem}}
    - {path: /etc/ssl/certs/server.key, filesystem: root, mode: 0600, user: {name: etcd}, contents: {local: etcd-1-server-key.pem}}
