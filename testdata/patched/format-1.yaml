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
          if d=/etc/pki/ca-trust/source/anchors; [ -d $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
          elif d=/etc/pki/trust/anchors; [ -d $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
          elif d=/usr/local/share/ca-certificates; [ -d $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
          else echo 'kindling: this system has no trust store; install its ca-certificates package' >&2; exit 1; fi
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
          for s in containerd.service docker.service; do timeout 30 systemctl try-restart $s 2>/dev/null || :; done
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
            - "if d=/etc/pki/ca-trust/source/anchors; [ -d $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'\n"
            - "elif d=/etc/pki/trust/anchors; [ -d $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'\n"
            - "elif d=/usr/local/share/ca-certificates; [ -d $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'\n"
            - "else echo 'kindling: this system has no trust store; install its ca-certificates package' >&2; exit 1; fi\n"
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
            - "for s in containerd.service docker.service; do timeout 30 systemctl try-restart $s 2>/dev/null || :; done\n"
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
        if d=/etc/pki/ca-trust/source/anchors; [ -d $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
        elif d=/etc/pki/trust/anchors; [ -d $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
        elif d=/usr/local/share/ca-certificates; [ -d $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
        else echo 'kindling: this system has no trust store; install its ca-certificates package' >&2; exit 1; fi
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
        for s in containerd.service docker.service; do timeout 30 systemctl try-restart $s 2>/dev/null || :; done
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
          if d=/etc/pki/ca-trust/source/anchors; [ -d $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'
          elif d=/etc/pki/trust/anchors; [ -d $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'
          elif d=/usr/local/share/ca-certificates; [ -d $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'
          else echo 'kindling: this system has no trust store; install its ca-certificates package' >&2; exit 1; fi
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
          for s in containerd.service docker.service; do timeout 30 systemctl try-restart $s 2>/dev/null || :; done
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
      UserData: !Base64 "#cloud-config\U0000000a# kindling:begin\nbootcmd:\n  - |\n    sh <<'KINDLING'\n    set -eu\n    umask 022\n    if d=/etc/pki/ca-trust/source/anchors; [ -d $d ]; then b=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem s=.pem u='/usr/bin/update-ca-trust extract'\n    elif d=/etc/pki/trust/anchors; [ -d $d ]; then b=/etc/ssl/ca-bundle.pem s=.pem u='/usr/sbin/update-ca-certificates'\n    elif d=/usr/local/share/ca-certificates; [ -d $d ]; then b=/etc/ssl/certs/ca-certificates.crt s=.crt u='/usr/sbin/update-ca-certificates'\n    else echo 'kindling: this system has no trust store; install its ca-certificates package' >&2; exit 1; fi\n    rm -f $d/kindling-userdata-*\n    cat >$d/kindling-userdata-6bf8e950fcb8e7c5$s <<'EOF'\n    -----BEGIN CERTIFICATE-----\n    MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIw\n    NjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAg\n    Um9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMG\n    A1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBD\n    QTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56V\n    MeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBh\n    MB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZ\n    pcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIB\n    BjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQ\n    VDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo\n    -----END CERTIFICATE-----\n    EOF\n    $u </dev/null\n    mkdir -p /etc/kindling /etc/cfn /etc/profile.d /etc/systemd/system.conf.d\n    ln -sf $b /etc/kindling/ca-bundle.pem\n    [ -e /etc/cfn/ca-override.pem ] || ln -sf $b /etc/cfn/ca-override.pem\n    cat >/etc/profile.d/kindling-userdata.sh <<'EOF'\n    export PIP_CERT=/etc/kindling/ca-bundle.pem\n    export SSL_CERT_FILE=/etc/kindling/ca-bundle.pem\n    export REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem\n    export GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem\n    export NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n    EOF\n    cat >/etc/systemd/system.conf.d/kindling-userdata.conf <<'EOF'\n    [Manager]\n    DefaultEnvironment=PIP_CERT=/etc/kindling/ca-bundle.pem SSL_CERT_FILE=/etc/kindling/ca-bundle.pem REQUESTS_CA_BUNDLE=/etc/kindling/ca-bundle.pem CURL_CA_BUNDLE=/etc/kindling/ca-bundle.pem AWS_CA_BUNDLE=/etc/kindling/ca-bundle.pem GIT_SSL_CAINFO=/etc/kindling/ca-bundle.pem NODE_EXTRA_CA_CERTS=/etc/kindling/ca-bundle.pem\n    EOF\n    [ -d /run/systemd/system ] || exit 0\n    . /etc/profile.d/kindling-userdata.sh\n    systemctl import-environment PIP_CERT SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS\n    for s in containerd.service docker.service; do timeout 30 systemctl try-restart $s 2>/dev/null || :; done\n    KINDLING\n    [ ! -r /etc/profile.d/kindling-userdata.sh ] || . /etc/profile.d/kindling-userdata.sh 2>/dev/null\n# kindling:end"
  Windows:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 "<script>\x0a@rem # kindling:begin\n@rem ps & {\n@rem ps $ErrorActionPreference = 'Stop'\n@rem ps $dir = Join-Path $env:ProgramData kindling\n@rem ps $bundle = Join-Path $dir ca-bundle.pem\n@rem ps $store = New-Object Security.Cryptography.X509Certificates.X509Store Root, LocalMachine\n@rem ps $store.Open('ReadWrite')\n@rem ps $store.Add((New-Object Security.Cryptography.X509Certificates.X509Certificate2 (, [Convert]::FromBase64String('MIIB0zCCAXmgAwIBAgIUOaPoAwSVLEiYZVNo9k7blFQJIDowCgYIKoZIzj0EAwIwNjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBDQTAgFw0yNjEyMjUxNDEwNTdaGA8yMTI2MTIwMTE0MTA1N1owNjEVMBMGA1UECgwMRXhhbXBsZSBDb3JwMR0wGwYDVQQDDBRFeGFtcGxlIENvcnAgUm9vdCBDQTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIYQW7n0kxnbyE+zLLVQYo9xX56VMeKMOYRDAthnovSLnSn1THRZvtc0sMlqYkmv46MspfEO1S5QHo0rsdddQi6jYzBhMB0GA1UdDgQWBBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAfBgNVHSMEGDAWgBT8cXOZpcSZeHmBdZAmkfcJWvdIyjAPBgNVHRMBAf8EBTADAQH/MA4GA1UdDwEB/wQEAwIBBjAKBggqhkjOPQQDAgNIADBFAiB/eQtZwma35Bx/RsZOeQPh0ROI1oEZK2TVTFlQVDKGpAIhALN42eB9MmoyraElsLdL399Omrgz6jz8eetbqow/oYfo'))))\n@rem ps $null = New-Item -Force -ItemType Directory $dir\n@rem ps $store.Certificates | ForEach-Object { '-----BEGIN CERTIFICATE-----', [Convert]::ToBase64String($_.RawData, 'InsertLineBreaks'), '-----END CERTIFICATE-----' } | Set-Content -Encoding Ascii $bundle\n@rem ps $store.Close()\n@rem ps $variables = @{}\n@rem ps $variables['PIP_CERT'] = $bundle\n@rem ps $variables['SSL_CERT_FILE'] = $bundle\n@rem ps $variables['REQUESTS_CA_BUNDLE'] = $bundle\n@rem ps $variables['CURL_CA_BUNDLE'] = $bundle\n@rem ps $variables['AWS_CA_BUNDLE'] = $bundle\n@rem ps $variables['GIT_SSL_CAINFO'] = $bundle\n@rem ps $variables['NODE_EXTRA_CA_CERTS'] = $bundle\n@rem ps foreach ($name in $variables.Keys) { foreach ($scope in 'Process', 'Machine') { [Environment]::SetEnvironmentVariable($name, $variables[$name], $scope) } }\n@rem ps $percent = [string][char]37\n@rem ps $variables.Keys | ForEach-Object { '@set \"' + $_ + '=' + $variables[$_].Replace($percent, $percent * 2) + '\"' } | Set-Content -Encoding Oem (Join-Path $dir environment.cmd)\n@rem ps }\n@powershell -NoProfile -NonInteractive -Command \"(Get-Content -LiteralPath '%~f0') -match '^@rem ps ' -replace '^@rem ps ' | Out-String | Invoke-Expression\"\n@if exist \"%ProgramData%\\kindling\\environment.cmd\" call \"%ProgramData%\\kindling\\environment.cmd\"\n@rem # kindling:end (with this line break)\ndir C:\\</script><powershell>\x0a# kindling:begin\n& {\n$ErrorActionPreference = 'Stop'\n$dir = Join-Path $env:ProgramData kindling\n$bundle = Join-Path $dir ca-bundle.pem\n$variables = @{}\n$variables['PIP_CERT'] = $bundle\n$variables['SSL_CERT_FILE'] = $bundle\n$variables['REQUESTS_CA_BUNDLE'] = $bundle\n$variables['CURL_CA_BUNDLE'] = $bundle\n$variables['AWS_CA_BUNDLE'] = $bundle\n$variables['GIT_SSL_CAINFO'] = $bundle\n$variables['NODE_EXTRA_CA_CERTS'] = $bundle\nforeach ($name in $variables.Keys) { foreach ($scope in 'Process', 'Machine') { [Environment]::SetEnvironmentVariable($name, $variables[$name], $scope) } }\n}\n# kindling:end (with this line break)\ndir</powershell>"
  Ignition:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 '{"ignition": {"config":{"merge":[{"compression":"gzip","source":"data:application/json;kindling=config;base64,H4sIAAAAAAAC/7RYbU/iyhd///8UpDcTk3+EHQd11cQXU9piVwF58InFmNKelpEyw84MFNz43W+mBa8ruLmrucbAdGbO7zyfnsNPiyWcaSa4dfLTmoNU+dKqVvYr2HretZQWMkjAnMYsBWWdfP9piTnITDIN1omWM9i1poEeWSfWF9DhlzHjUcp48mWmQEaBDsoK9Gxq7Vqh4Bq4VgZMiZkMwTqxzI2TXQUaEVyGGcJ0NgnUGBGMCUGYshgRHKGqg4gHOkTEm44ZIl4YlLWcKY2IV2Ah4gU8HAmpUNVGBKMD81mOzJLs518HTnGkR8ARwcPfosJCyyDUEJlDmCDi6VSVw6A8nPEohUq+hxWqOqvlDFWdHUS8mZKIeEPGzXoaBRrK/8DiFewOwhTS95Rby/AZhZRKC4X+nbzqrcAhSM1iFgYa1Ka0BVEqwsBwUaNAQsHtNdln5Aap1SZiJZR6rUWx/JQWmxz/U4k/aHcFJm7CkUAE76zTC1VpLg5TBn2pdI49CswjNzfXAWcyGArhGVc6SFOzMqLit+4ieBqE4yCBHaNy1UXkkBSUsGAGa694ihnCVBp+5fjFRt5asvJL4v8fYRoGeg32zq3DYXwExwc4DodH8DU8QGRf5SQ1VK3tuC3PWKFs/my37jcRwTW30/M9v0Z7br6PMG34vo2fajV6O0lo5ts08a9awaWgWff6wmV3/eumOB5/HaZe+5vviKyW3Pnnou8/PWKXZn6GMG0+utcNu1Gne1duLckandvRaHhrq37XdobVb1mjg7N6dudct9uOY3c8qHs6rC9S323OQ04ThOnV5Hge1Wyn3aOJl+Fl89FdNh6vFk3HzZq9KKjTo2Wj55NGz88aPRc3enSvuSeyNWuE6Ue5r1kjTNs9u2/Q7OWPerexf0wTt16rrdaZe0axT23/rn3zlePxgg+XLiL208XFdftOHC9uDw6vjUHhvNG66zhUj7iYdy94l+/1zjr9uQ6xaqQ/7saT+f5hQ01jt7XXPWifCSxVFEVtdvh492SPDISNjTEjJ2nf2HbvKLxt9adhtw9nEzvq08k4Dr/dzCN/+UhjO2len3Ubbt2hN8nqLsL0neuX+fVOw6bxkWv3qEPbZ4h4DbpfMMxcGxEvaxvX2ghT+5Ge20nyYzR+bF222w5Nmj51bI8ycw/aup9NguqBvUDE66h+C9qXI9xp+XvC7Z+T3nXPS9sI02vnvD6l/oheNPcJ2MeNiVjKwE3VRXRRPT5uTWTydPj4dASghz9Ehogn7mKxjl636WyPXbflIUwR2Z+twp54EcwR8fgsTRGmk3HEpEm2qTlfV52XQvBqL4z568epFOalXYlebxa1InpZVULB40qEME0NcVmtUnq4ndmbNwqmq2IJG3KYm6ZTkCxav31MGSUYfa2Zf4J/w3A7wi/lZFPJzeJSUaONUgKLqchr8qV/+WDc8bqW/0bRF7pu9yKne/D8C/dPiTtu+8rt9roPNfpgXzWdP0eoXXUuPk5Nbz7Buu73HnLtqd/0Wn9K3Ww57oN72+tQI4GxYPdfQhQZsun792J5WySYo41YQAd2I+BBAtKEJqYOxMEs1S6fMyn4BLhGVeeP4uQj4fHhqPhQMHwkBj7k+s97/JdGzJMzvsXnm2Vl1axghGnlnXK4vVJgWkCGOu+RJiZuy/AqFl7VjLd+3urDDf+8tf2GXbfbDNNYyLyLNE0cItiMUgHjIKOKAjlnISCCIxGOQb5s5K1alLeCbAJiZsSv4pdusVBSy2VZgtJBnqGr1osUOfbqJfTKuqhK19AcEKZmSpyICKyTfYKf783MWHjIjHkzznQxM/4z/Fl/lW4k0xp4abgsrR1RGfDvV5zp+wF3QIWSTc1UekqjqKRHUDLZy5KZhKhUo6qkRb5bcNpRpbzZLeWt7oD/VXLnIJclISPGA7ksrSxSygKmVSkW0hAyznRFBzIBvVsKeFRSIj8yLXVlwFeVwIEp8Ah4yECdcjHgNNYgT/PBpxyrFcBKkKisJ9N8TC5m3rUrStu7+5fjUEgQqvxmWFwfD7gNsZBw+qvQJTWa6UhkfPU84DXB45SFWp1uHA34926Bdj/gveUUTgUHNRJ6wDswCVihlrtg+nQJasDdBYRdExSnX4aMf1Gj0u9m+xzfL4aL+wG/CbiGyF6+EXjArV0LeDBMIVr/cMCDifkRYEs2FtJaz/fPz//7ewA/M1VQphAAAA=="}]},"version": "3.4.0"}}'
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
