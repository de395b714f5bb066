# Shaped like ParallelCluster's: MIME in Fn::Sub, no closing delimiter, and
# downloads before cfn-init.
Resources:
  HeadNode:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        UserData: !Base64
          Fn::Sub:
            - |
              Content-Type: multipart/mixed; boundary="==NEXT=="
              MIME-Version: 1.0

              --==NEXT==
              Content-Type: text/cloud-boothook; charset="us-ascii"

              #!/bin/bash -x
              probe boothook

              --==NEXT==
              Content-Type: text/cloud-config; charset=us-ascii

              package_update: false
              runcmd:
                - probe runcmd

              --==NEXT==
              Content-Type: text/x-shellscript; charset="us-ascii"

              #!/bin/bash -x
              set -euo pipefail
              trap 'echo "exit ${!?}" >/run/signal' EXIT
              index=https://${Host}/simple/
              PYTHONPATH=/opt/pip python3 -m pip download --use-deprecated=legacy-certs --disable-pip-version-check --retries 0 \
                --index-url "${!index}" --dest /run/wheels cookbook
              curl --fail --output /run/page "${!index}cookbook/"
              cfn-init --stack ${AWS::StackName}

              --==NEXT==
            - Host: !Ref Mirror
