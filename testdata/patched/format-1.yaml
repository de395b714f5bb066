AWSTemplateFormatVersion: "2010-09-09"
Description: Each kind of user data that kindling patches.
Parameters:
  Image: {Type: AWS::EC2::Image::Id}
  Bucket: {Type: String}
Resources:
  Shell:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64
        Fn::Sub: |
          #!/bin/bash -xe
          # kindling:begin
          sh <<'KINDLING'
          set -eu
          umask 022
          if d=/etc/pki/ca-trust/source/anchors; [ -w $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
          elif d=/etc/pki/trust/anchors; [ -w $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
          elif d=/usr/local/share/ca-certificates; [ -w $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
          else echo 'kindling: this needs root and the ca-certificates package' >&2; exit 1; fi
          rm -f $d/kindling-userdata-*
          cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'
          -----BEGIN CERTIFICATE-----
          MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw
          NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg
          Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG
          A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD
          QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V
          MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh
          MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ
          pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB
          BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ
          VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo
          -----END CERTIFICATE-----
          EOF
          $u </dev/null
          mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d
          ln -sf $b /etc/kindling/ca-bundle.pem
          [ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem
          cat >/etc/profile.d/kindling-userdata.sh <<'EOF'
          export PIP_CERT=/etc/kindling/ca-bundle.pem
          export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem
          export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem
          export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
          EOF
          cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'
          [Manager]
          DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
          EOF
          [ -d /run/systemd/system ] || exit 0
          . /etc/profile.d/kindling-userdata.sh
          systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
          timeout 60 systemctl try-restart containerd.service docker.service 2>/dev/null || :
          KINDLING
          [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null
          # kindling:end
          cfn-signal --stack ${AWS::StackName} --resource Shell
  Joined:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64
        Fn::Join:
          - ""
          - - "#!/usr/bin/env python3\n"
            - "# kindling:begin\n"
            - "__import__(\"subprocess\").Popen(\"sh\", stdin=-1).communicate(b\"\"\"sh <<'KINDLING'\n"
            - "set -eu\n"
            - "umask 022\n"
            - "if d=/etc/pki/ca-trust/source/anchors; [ -w $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'\n"
            - "elif d=/etc/pki/trust/anchors; [ -w $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'\n"
            - "elif d=/usr/local/share/ca-certificates; [ -w $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'\n"
            - "else echo 'kindling: this needs root and the ca-certificates package' >&2; exit 1; fi\n"
            - "rm -f $d/kindling-userdata-*\n"
            - "cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'\n"
            - "-----BEGIN CERTIFICATE-----\n"
            - "MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw\n"
            - "NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg\n"
            - "Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG\n"
            - "A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD\n"
            - "QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V\n"
            - "MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh\n"
            - "MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ\n"
            - "pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB\n"
            - "BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ\n"
            - "VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo\n"
            - "-----END CERTIFICATE-----\n"
            - "EOF\n"
            - "$u </dev/null\n"
            - "mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d\n"
            - "ln -sf $b /etc/kindling/ca-bundle.pem\n"
            - "[ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem\n"
            - "cat >/etc/profile.d/kindling-userdata.sh <<'EOF'\n"
            - "export PIP_CERT=/etc/kindling/ca-bundle.pem\n"
            - "export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem\n"
            - "export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n"
            - "export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n"
            - "export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n"
            - "export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem\n"
            - "export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n"
            - "EOF\n"
            - "cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'\n"
            - "[Manager]\n"
            - "DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n"
            - "EOF\n"
            - "[ -d /run/systemd/system ] || exit 0\n"
            - ". /etc/profile.d/kindling-userdata.sh\n"
            - "systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS\n"
            - "timeout 60 systemctl try-restart containerd.service docker.service 2>/dev/null || :\n"
            - "KINDLING\n"
            - "\"\"\")\n"
            - "__import__(\"os\").environ.update(v.split(\"=\", 1) for v in __import__(\"subprocess\").check_output([\"/bin/sh\", \"-c\", \"[ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null; env\"], env={}, universal_newlines=True).splitlines() if v.split(\"=\")[0] not in (\"_\", \"PWD\", \"SHLVL\"))\n"
            - "# kindling:end\n"
            - "print('"
            - !Ref Bucket
            - "')\n"
  Perl:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 |
        #!/bin/sh
        # kindling:begin
        sh <<'KINDLING'
        set -eu
        umask 022
        if d=/etc/pki/ca-trust/source/anchors; [ -w $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
        elif d=/etc/pki/trust/anchors; [ -w $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
        elif d=/usr/local/share/ca-certificates; [ -w $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
        else echo 'kindling: this needs root and the ca-certificates package' >&2; exit 1; fi
        rm -f $d/kindling-userdata-*
        cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'
        -----BEGIN CERTIFICATE-----
        MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw
        NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg
        Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG
        A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD
        QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V
        MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh
        MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ
        pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB
        BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ
        VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo
        -----END CERTIFICATE-----
        EOF
        $u </dev/null
        mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d
        ln -sf $b /etc/kindling/ca-bundle.pem
        [ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem
        cat >/etc/profile.d/kindling-userdata.sh <<'EOF'
        export PIP_CERT=/etc/kindling/ca-bundle.pem
        export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem
        export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
        export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem
        export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
        export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem
        export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
        EOF
        cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'
        [Manager]
        DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
        EOF
        [ -d /run/systemd/system ] || exit 0
        . /etc/profile.d/kindling-userdata.sh
        systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
        timeout 60 systemctl try-restart containerd.service docker.service 2>/dev/null || :
        KINDLING
        [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null
        kindling_script=$(mktemp) || exit
        trap 'rm -f "$kindling_script"' EXIT
        sed '1,/^# kindling.end$/d' "$0" >"$kindling_script"
        /usr/bin/perl "$kindling_script" "$@"
        exit
        # kindling:end
        #!/usr/bin/perl
        print "hello";
  Parts:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        UserData: !Base64 |
          Content-Type: multipart/mixed; boundary="NEXT"
          MIME-Version: 1.0

          --NEXT
          Content-Type: text/cloud-boothook
          Content-Disposition: attachment; filename="kindling-userdata"

          #cloud-boothook
          #!/bin/sh
          # kindling:begin
          sh <<'KINDLING'
          set -eu
          umask 022
          if d=/etc/pki/ca-trust/source/anchors; [ -w $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
          elif d=/etc/pki/trust/anchors; [ -w $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
          elif d=/usr/local/share/ca-certificates; [ -w $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
          else echo 'kindling: this needs root and the ca-certificates package' >&2; exit 1; fi
          rm -f $d/kindling-userdata-*
          cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'
          -----BEGIN CERTIFICATE-----
          MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw
          NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg
          Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG
          A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD
          QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V
          MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh
          MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ
          pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB
          BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ
          VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo
          -----END CERTIFICATE-----
          EOF
          $u </dev/null
          mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d
          ln -sf $b /etc/kindling/ca-bundle.pem
          [ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem
          cat >/etc/profile.d/kindling-userdata.sh <<'EOF'
          export PIP_CERT=/etc/kindling/ca-bundle.pem
          export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem
          export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem
          export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem
          export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
          EOF
          cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'
          [Manager]
          DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem
          EOF
          [ -d /run/systemd/system ] || exit 0
          . /etc/profile.d/kindling-userdata.sh
          systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
          timeout 60 systemctl try-restart containerd.service docker.service 2>/dev/null || :
          KINDLING
          [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null
          # kindling:end
          --NEXT
          Content-Type: text/cloud-config

          bootcmd: ["# kindling:begin\n[ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null\n# kindling:end", date]
          runcmd:
            # kindling:begin
            - |
              [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null
            # kindling:end
            - date
          --NEXT--
  Quoted:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 "#cloud-config\U0000000a# kindling:begin\nbootcmd:\n  - |\n    sh <<'KINDLING'\n    set -eu\n    umask 022\n    if d=/etc/pki/ca-trust/source/anchors; [ -w $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'\n    elif d=/etc/pki/trust/anchors; [ -w $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'\n    elif d=/usr/local/share/ca-certificates; [ -w $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'\n    else echo 'kindling: this needs root and the ca-certificates package' >&2; exit 1; fi\n    rm -f $d/kindling-userdata-*\n    cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'\n    -----BEGIN CERTIFICATE-----\n    MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw\n    NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg\n    Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG\n    A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD\n    QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V\n    MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh\n    MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ\n    pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB\n    BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ\n    VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo\n    -----END CERTIFICATE-----\n    EOF\n    $u </dev/null\n    mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d\n    ln -sf $b /etc/kindling/ca-bundle.pem\n    [ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem\n    cat >/etc/profile.d/kindling-userdata.sh <<'EOF'\n    export PIP_CERT=/etc/kindling/ca-bundle.pem\n    export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem\n    export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem\n    export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n    EOF\n    cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'\n    [Manager]\n    DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n    EOF\n    [ -d /run/systemd/system ] || exit 0\n    . /etc/profile.d/kindling-userdata.sh\n    systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS\n    timeout 60 systemctl try-restart containerd.service docker.service 2>/dev/null || :\n    KINDLING\n    [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null\n# kindling:end"
  Windows:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 "<script>\x0a@rem # kindling:begin\n@rem ps & {\n@rem ps $ErrorActionPreference = 'Stop'\n@rem ps $dir = Join-Path $env:ProgramData kindling\n@rem ps $bundle = Join-Path $dir ca-bundle.pem\n@rem ps $store = New-Object Security.Cryptography.X509Certificates.X509Store Root, LocalMachine\n@rem ps $store.Open('ReadWrite')\n@rem ps $store.Add((New-Object Security.Cryptography.X509Certificates.X509Certificate2 (, [Convert]::FromBase64String('MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIwNjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBDQTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56VMeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBhMB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIBBjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQVDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo'))))\n@rem ps $null = New-Item -Force -ItemType Directory $dir\n@rem ps $store.Certificates | ForEach-Object { '-----BEGIN CERTIFICATE-----', [Convert]::ToBase64String($_.RawData, 'InsertLineBreaks'), '-----END CERTIFICATE-----' } | Set-Content -Encoding Ascii $bundle\n@rem ps $store.Close()\n@rem ps $variables = @{}\n@rem ps $variables['PIP_CERT'] = $bundle\n@rem ps $variables['SSL_CERT_FILE'] = $bundle\n@rem ps $variables['REQUESTS_CA_BUNDLE'] = $bundle\n@rem ps $variables['CURL_CA_BUNDLE'] = $bundle\n@rem ps $variables['AWS_CA_BUNDLE'] = $bundle\n@rem ps $variables['GIT_SSL_CAINFO'] = $bundle\n@rem ps $variables['NODE_EXTRA_CA_CERTS'] = $bundle\n@rem ps foreach ($name in $variables.Keys) { foreach ($scope in 'Process', 'Machine') { [Environment]::SetEnvironmentVariable($name, $variables[$name], $scope) } }\n@rem ps $percent = [string][char]37\n@rem ps $variables.Keys | ForEach-Object { '@set \"' + $_ + '=' + $variables[$_].Replace($percent, $percent * 2) + '\"' } | Set-Content -Encoding Oem (Join-Path $dir environment.cmd)\n@rem ps }\n@powershell -NoProfile -NonInteractive -Command \"(Get-Content -LiteralPath '%~f0') -match '^@rem ps ' -replace '^@rem ps ' | Out-String | Invoke-Expression\"\n@if exist \"%ProgramData%\\kindling\\environment.cmd\" call \"%ProgramData%\\kindling\\environment.cmd\"\n@rem # kindling:end (with this line break)\ndir C:\\</script><powershell>\x0a# kindling:begin\n& {\n$ErrorActionPreference = 'Stop'\n$dir = Join-Path $env:ProgramData kindling\n$bundle = Join-Path $dir ca-bundle.pem\n$variables = @{}\n$variables['PIP_CERT'] = $bundle\n$variables['SSL_CERT_FILE'] = $bundle\n$variables['REQUESTS_CA_BUNDLE'] = $bundle\n$variables['CURL_CA_BUNDLE'] = $bundle\n$variables['AWS_CA_BUNDLE'] = $bundle\n$variables['GIT_SSL_CAINFO'] = $bundle\n$variables['NODE_EXTRA_CA_CERTS'] = $bundle\nforeach ($name in $variables.Keys) { foreach ($scope in 'Process', 'Machine') { [Environment]::SetEnvironmentVariable($name, $variables[$name], $scope) } }\n}\n# kindling:end (with this line break)\ndir</powershell>"
  Ignition:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 '{"ignition": {"config":{"merge":[{"compression":"gzip","source":"data:application/json;kindling=config;base64,H4sIAAAAAAAC/7RXe2/iuhL//34KlCOr0lWhrmm7baX+4ZCEZsujPPpiqaqQTIJLsFnbEOiq3/3KBHo4ha7OtroIgePxzPzmGc8viyWcaSa4df7LmoFUy6VVLh2VsPW6byktZJCAocYsBWWd//hliRnITDIN1rmWU9i3JoEeWufWAejwYMR4lDKeHEwVyCjQQVGBnk6sfSsUXAPXyghTYipDsM4tc+J8X4FGBBdhijCdjgM1QgRjQhCmLEYER6jsIOKBDhHxJiOGiBcGRS2nSiPi5bIQ8QIeDoVUqGwjgtGx+S1mZkmOouWOk5P0EDgiePBbqTDXMgg1RIYIY0Q8napiGBQHUx6lUFruYYXKzmo5RWVnDxFvqiQi3oBxs55EgYbi32LxSuwewhTSj4xbY/iKQUqluUH/Dq96DzgEqVnMwkCD2kabM6UiDIwWNQwk5No22b6CG6RW2xJLodRrK/Lll6zY1vh/RfxJvysweRMOBSJ4b11eqEyXcJhCBHOAyPxLIYyygEc5VETw+5AQPAnCUZDAnjGr7CJyQnLTYM4M82H+FDOEqTR4i/GbH7y19uJbcf8XYRoGei3sg1Mng/gUzo5xHA5O4Vt4jMiRWrJUULmy5zY9Y2nRfGy36jcQwRW33fU9v0K77nIfYVr3fRu/VCr0fpzQzLdp4t80g2tBs85tzWUPvduGOBt9G6Re67vviKySPPhXoue/PGOXZn6GMG08u7d1u16lhzduJcnq7fvhcHBvq17Hdgbl71m9jbNq9uDctlqOY7c9qHo6rM5T323MQk4ThOnN+GwWVWyn1aWJl+FF49ld1J9v5g3HzRrdKKjS00W965N618/qXRfXu/SwcSiytWqE6We1r1UjTFtdu2ek2Yuf1U796IwmbrVSWa0z95Jin9r+Q+vuG8ejOR8sXETsl1rttvUgzub3xye3xqFwVW8+tB2qh1zMOjXe4Yfdy3ZvpkOs6unPh9F4dnRSV5PYbR52jluXAksVRVGLnTw/vNhDI8LGxpmRk7TubLt7Gt43e5Ow04PLsR316HgUh9/vZpG/eKaxnTRuLzt1t+rQu2R1FmH6wfHr5fF23abxqWt3qUNbl4h4dXqUK8xcGxEva5nQ2ghT+5le2Unyczh6bl63Wg5NGj51bI8ycw5aupeNg/KxPUfEa6teE1rXQ9xu+ofC7V2R7m3XS1sI01vnqjqh/pDWGkcE7LP6WCxk4KaqFtXKZ2fNsUxeTp5fTgH04KfIEPHEQyzW2es2nN256zY9hCkiR9NV2hMvghkiHp+mKcJ0PIqYNMU2MfR1Z3kr9o29MOabjxMpzIu5FG1uqoXSMI7eVqVQ8LgUIUxTw1xUq5Ie7Fb27q2B6aohwhYOc9LcBiSL1m8Y0yoJRt8q5kvwbxTulvCPdrJt5HZzKanhViuB+UQs++61f/1kwrHZr39j6Btfp1Nb8j15fs39U+a227pxO93OU4U+2TcN588lVG7atc9z07svqK763ael9dRveM0/5W40HffJve+2qUFgPNj5lyLyCtmO/Ue5vCsTDGkrF9CxXQ94kIA0qYmpA3EwTbXLZ0wKPgauUdn5ozz5THp8Ois+lQyfyYFPhf7rEV/1llX/klO+I+bbbWV1WcEI09IH7XB3p8A0FxnqFBHMxiZvi7CRCxs9432cd8ZwKz7vfb/l190+w1SzMYipQXCCzZVxA6eWi6IEpYNlkZlBKmAcZFRSIGcsNI05EuEI5MYGyato4zWz4T9zfcTUTHhjEYF1fkTw66OZ93LPmxFtypnO572/Bzfrr8KdZFoDLwwWhbWDS33+44Yz/djnDqhQsomZKC9oFBX0EAqmKlkylRAVKlQVtFju5pr2VGE57BTMoAl9/lfBnYFcFISMGA/korCyp5AFTKtCLKRhZJzpkg5kAnq/EPCooMSSZK7DpT5fVbgDE+AR8JCBuuCiz2msQV4sh5ZirFYCVkCioh5PliNuPq+uHVnYfTN/I4dCglDFd4PemtznNsRCwsU/QRfUcKojkfHVc59XBI9TFmp1sUXq8x+dXNpjn3cXE7gQHNRQ6D5vwzhguVnunOmLBag+d+cQdkymXBwMGD9Qw8Lv5vKlfJ8rHaTpY5/fBVxDZC/eAe5za98CHgxSiNZDPw/GZoDfUWU5Wuv18fX1P/8bAAu7sOtiEAAA"}]},"version": "3.4.0"}}'
  Member:
    Type: AWS::EC2::Instance
    Properties:
      UserData:
        Fn::Base64: |
          #!/bin/sh
          # kindling:begin
          # kindling:node debian
          sh <<'KINDLING'
          #!/bin/sh
          # Written by kindling. Run it as root, as user data or by hand, as often as you like.
          # When baking an image, pass --no-start: services then wait for the next boot.
          set -eu
          umask 022
          changed='' temp=''
          trap 'rm -f "$temp"' EXIT

          # put PATH MODE OWNER: replaces a file with standard input, in one step.
          put() {
            mkdir -p "${1%/*}"
            temp=$(mktemp "$1.XXXXXX")
            cat >"$temp"
            chown "$3" "$temp"
            chmod "$2" "$temp"
            [ -f "$1" ] && [ "$(cksum <"$1")" = "$(cksum <"$temp")" ] || changed=yes
            mv -f "$temp" "$1"
          }

          put /etc/profile.d/kindling.sh 0644 0:0 <<'EOF'
          # Written by kindling.
          export https_proxy=http://proxy.example.com:3128
          export HTTPS_PROXY=http://proxy.example.com:3128
          export no_proxy=localhost,127.0.0.1,::1,169.254.169.254,fd00:ec2::254,metadata.google.internal
          export NO_PROXY=localhost,127.0.0.1,::1,169.254.169.254,fd00:ec2::254,metadata.google.internal
          EOF

          put /etc/systemd/system.conf.d/kindling.conf 0644 0:0 <<'EOF'
          # Written by kindling.
          [Manager]
          DefaultEnvironment=https_proxy=http://proxy.example.com:3128
          DefaultEnvironment=HTTPS_PROXY=http://proxy.example.com:3128
          DefaultEnvironment=no_proxy=localhost,127.0.0.1,::1,169.254.169.254,fd00:ec2::254,metadata.google.internal
          DefaultEnvironment=NO_PROXY=localhost,127.0.0.1,::1,169.254.169.254,fd00:ec2::254,metadata.google.internal
          EOF

          put /etc/systemd/system/kindling-environment.service 0644 0:0 <<'EOF'
          # Written by kindling.
          [Unit]
          Description=Give services the configured trust and proxy variables
          # Every ordinary service waits for sysinit.target, and so for this.
          DefaultDependencies=no
          After=local-fs.target systemd-tmpfiles-setup.service
          Before=sysinit.target shutdown.target
          Conflicts=shutdown.target

          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/bin/sh -c "test -d /run/systemd/system || exit 0; . /etc/profile.d/kindling.sh; systemctl import-environment https_proxy HTTPS_PROXY no_proxy NO_PROXY"

          [Install]
          WantedBy=sysinit.target
          EOF

          /bin/sh -c 'test -d /run/systemd/system || exit 0; . /etc/profile.d/kindling.sh; systemctl import-environment https_proxy HTTPS_PROXY no_proxy NO_PROXY'
          systemctl --quiet enable kindling-environment.service
          if [ -n "$changed" ] && [ -d /run/systemd/system ]; then
            systemctl daemon-reload
            systemctl --no-block try-restart containerd.service 2>/dev/null || true
            systemctl --no-block try-restart docker.service 2>/dev/null || true
          fi

          KINDLING
          [ ! -r /etc/profile.d/kindling.sh ] || . /etc/profile.d/kindling.sh 2>/dev/null
          # kindling:end
          # Added by kindling, which removes it too unless it has been changed.
      ImageId: !Ref Image
  Flatcar:
    Type: AWS::EC2::Instance
    Properties: {"UserData": {"Fn::Base64": "{\"ignition\":{\"config\":{\"merge\":[{\"source\":\"data:application/json;kindling=all;node=flatcar;base64,eyJpZ25pdGlvbiI6eyJ2ZXJzaW9uIjoiMy40LjAifX0=\"}]},\"version\":\"3.4.0\"},\"storage\":{\"directories\":[{\"path\":\"/etc/systemd/system.conf.d\"}],\"files\":[{\"overwrite\":true,\"path\":\"/etc/profile.d/kindling.sh\",\"contents\":{\"source\":\"data:,%23%20Written%20by%20kindling.%0Aexport%20https_proxy%3Dhttp%3A%2F%2Fproxy.example.com%3A3128%0Aexport%20HTTPS_PROXY%3Dhttp%3A%2F%2Fproxy.example.com%3A3128%0Aexport%20no_proxy%3Dlocalhost%2C127.0.0.1%2C%3A%3A1%2C169.254.169.254%2Cfd00%3Aec2%3A%3A254%2Cmetadata.google.internal%0Aexport%20NO_PROXY%3Dlocalhost%2C127.0.0.1%2C%3A%3A1%2C169.254.169.254%2Cfd00%3Aec2%3A%3A254%2Cmetadata.google.internal%0A\"},\"mode\":420},{\"overwrite\":true,\"path\":\"/etc/systemd/system.conf.d/kindling.conf\",\"contents\":{\"source\":\"data:,%23%20Written%20by%20kindling.%0A%5BManager%5D%0ADefaultEnvironment%3Dhttps_proxy%3Dhttp%3A%2F%2Fproxy.example.com%3A3128%0ADefaultEnvironment%3DHTTPS_PROXY%3Dhttp%3A%2F%2Fproxy.example.com%3A3128%0ADefaultEnvironment%3Dno_proxy%3Dlocalhost%2C127.0.0.1%2C%3A%3A1%2C169.254.169.254%2Cfd00%3Aec2%3A%3A254%2Cmetadata.google.internal%0ADefaultEnvironment%3DNO_PROXY%3Dlocalhost%2C127.0.0.1%2C%3A%3A1%2C169.254.169.254%2Cfd00%3Aec2%3A%3A254%2Cmetadata.google.internal%0A\"},\"mode\":420}]}}\n"},ImageId: !Ref Image}
  Nested:
    Metadata: {"kindling:TemplateURL": "ICFTdWIgaHR0cHM6Ly8ke0J1Y2tldH0uczMuYW1hem9uYXdzLmNvbS9uZXN0ZWQueWFtbA=="}
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: "https://example.com/nested.yaml"
