# locksmith is to take its lock in an etcd that has only the v3 API.
etcd:
  version: 3.5.16
locksmith:
  reboot_strategy: etcd-lock
