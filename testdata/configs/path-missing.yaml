# The certificates are in /var/ssl, and the etcd section has no key for ETCD_SSL_DIR.
etcd:
  version: 3.6.17
  name: node-1
  listen_client_urls: https://0.0.0.0:2379
  advertise_client_urls: https://10.0.0.11:2379
  listen_peer_urls: https://10.0.0.11:2380
  initial_advertise_peer_urls: https://10.0.0.11:2380
  initial_cluster: node-1=https://10.0.0.11:2380
  initial_cluster_token: classic
  client_cert_auth: true
  cert_file: /var/ssl/certs/server.pem
  key_file: /var/ssl/certs/server-key.pem
  trusted_ca_file: /var/ssl/certs/ca.pem
  peer_client_cert_auth: true
  peer_cert_file: /var/ssl/certs/server.pem
  peer_key_file: /var/ssl/certs/server-key.pem
  peer_trusted_ca_file: /var/ssl/certs/ca.pem
storage:
  files:
    - {path: /var/ssl/certs/ca.pem, filesystem: root, mode: 0644, contents: {local: ca.pem}}
    - {path: /var/ssl/certs/server.pem, filesystem: root, mode: 0644, contents: {local: etcd-1-server.pem}}
    - {path: /var/ssl/certs/server-key.pem, filesystem: root, mode: 0600, user: {id: 232}, contents: {local: etcd-1-server-key.pem}}
    - {path: /etc/motd, filesystem: root, mode: 0644, contents: {inline: "an etcd member\n"}}
