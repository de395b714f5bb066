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
          cfn-signal --stack ${AWS::StackName} --resource Shell
  Joined:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64
        Fn::Join:
          - ""
          - - "#!/usr/bin/env python3\n"
            - "print('"
            - !Ref Bucket
            - "')\n"
  Perl:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 |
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
          Content-Type: text/cloud-config

          bootcmd: [date]
          runcmd:
            - date
          --NEXT--
  Quoted:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 '#cloud-config'
  Windows:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 <script>dir C:\</script><powershell>dir</powershell>
  Ignition:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      UserData: !Base64 '{"ignition": {"version": "3.4.0"}}'
  Member:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
  Flatcar:
    Type: AWS::EC2::Instance
    Properties: {ImageId: !Ref Image}
  Nested:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: !Sub https://${Bucket}.s3.amazonaws.com/nested.yaml
