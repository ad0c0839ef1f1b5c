terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}

# Set KUBE_CONFIG_PATH, or configure the provider as you do today.
provider "kubernetes" {}

# "kubectl trunkcompat render -f nodepools/ --in-place" puts the entry into this file.
resource "kubernetes_manifest" "web" {
  manifest = yamldecode(file("${path.module}/nodepools/web.yaml"))
}
