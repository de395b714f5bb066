# Three members on Flatcar. The network interfaces are made first, so that the
# certificates can name their addresses, and outlive any one instance.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "ami" {
  description = "A Flatcar image."
  type        = string
}

variable "subnets" {
  description = "Each member's subnet, by the member's name."
  type        = map(string)
}

variable "security_group" {
  description = "A group that lets the members reach each other on 2379 and 2380."
  type        = string
}

variable "recipients" {
  description = "The age public keys of those who may open the store."
  type        = list(string)
}

variable "issue" {
  description = "Set it for the apply that makes or moves an interface, then commit pki/."
  type        = bool
  default     = false
}

resource "aws_network_interface" "etcd" {
  for_each = var.subnets

  subnet_id       = each.value
  security_groups = [var.security_group]
}

module "kindling" {
  source = "../.."

  os       = "flatcar"
  platform = "aws"
  etcd     = { version = "3.6.17" }
  pki      = { recipients = var.recipients }
  nodes    = { for name, _ in var.subnets : name => { address = aws_network_interface.etcd[name].private_ip } }
  issue    = var.issue
}

resource "aws_instance" "etcd" {
  for_each = var.subnets

  ami              = var.ami
  instance_type    = "m7i.large"
  user_data_base64 = module.kindling.user_data_base64[each.key]
  tags             = { Name = each.key }

  primary_network_interface {
    network_interface_id = aws_network_interface.etcd[each.key].id
  }

  # The user data holds keys. One hop keeps it from containers with their own network.
  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  # New user data or a new image would stop or replace all members at once, and
  # a replaced member has lost its data.
  lifecycle {
    ignore_changes = [user_data_base64, ami]
  }
}

output "endpoints" {
  value = module.kindling.endpoints
}
