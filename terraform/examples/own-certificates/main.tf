# Certificates that come from other resources; here the tls provider, but Vault's or
# a cloud CA's serve as well. kindling keeps no store, and checks what it is given.

terraform {
  required_providers {
    tls = { source = "hashicorp/tls" }
  }
}

locals {
  members = { etcd-1 = "10.0.0.11", etcd-2 = "10.0.0.12", etcd-3 = "10.0.0.13" }
}

resource "tls_private_key" "ca" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  is_ca_certificate     = true
  allowed_uses          = ["cert_signing"]
  validity_period_hours = 10 * 8760

  subject {
    common_name = "etcd CA"
  }
}

resource "tls_private_key" "member" {
  for_each = local.members

  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_cert_request" "member" {
  for_each = local.members

  private_key_pem = tls_private_key.member[each.key].private_key_pem
  ip_addresses    = [each.value, "127.0.0.1"]

  subject {
    common_name = each.key
  }
}

resource "tls_locally_signed_cert" "member" {
  for_each = local.members

  cert_request_pem      = tls_cert_request.member[each.key].cert_request_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  ca_private_key_pem    = tls_private_key.ca.private_key_pem
  allowed_uses          = ["digital_signature", "server_auth", "client_auth"] # both: etcd dials itself
  validity_period_hours = 5 * 8760
}

module "kindling" {
  source = "../.."

  os   = "flatcar"
  etcd = { version = "3.6.17", tls = { ca = tls_self_signed_cert.ca.cert_pem } }
  nodes = {
    for name, address in local.members : name => {
      address = address
      tls     = { server = { cert = tls_locally_signed_cert.member[name].cert_pem, key = tls_private_key.member[name].private_key_pem } }
    }
  }
}

# This stands for your machines. Guard them as it does: a member that is
# replaced because its user data changed has lost its data.
resource "terraform_data" "machine" {
  for_each = local.members

  triggers_replace = module.kindling.user_data[each.key]

  lifecycle {
    ignore_changes = [triggers_replace]
  }
}

output "user_data" {
  value     = module.kindling.user_data
  sensitive = true
}
