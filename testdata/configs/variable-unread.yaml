#cloud-config
# The variable is for login shells, and the command that needs it is user data.
write_files:
  - path: /etc/profile.d/pip.sh
    content: export PIP_CERT=/etc/ssl/certs/ca-certificates.crt
runcmd:
  - pip install tool
