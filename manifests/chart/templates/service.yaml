apiVersion: v1
kind: Service
metadata:
  {{- include "kubevitals.metadata" (dict "root" . "namespace" .Release.Namespace) | nindent 2 }}
spec:
  # Headless, because each replica is scraped by itself.
  clusterIP: None
  selector:
    {{- include "kubevitals.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
