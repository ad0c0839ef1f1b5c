# A token with which to scrape the operator's metrics. Apply it in the operator's namespace,
# and name the ServiceAccount in the chart's metrics.readers.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trunkcompat-scraper
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: trunkcompat-scraper
  annotations:
    kubernetes.io/service-account.name: trunkcompat-scraper
type: kubernetes.io/service-account-token
