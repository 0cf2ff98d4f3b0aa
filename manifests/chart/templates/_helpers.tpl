{{- define "kubevitals.selector" -}}
app.kubernetes.io/name: kubevitals
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The body of `metadata`. Takes root, and optionally suffix, namespace and labels. */}}
{{- define "kubevitals.metadata" -}}
name: {{ print .root.Release.Name (.suffix | default "") | quote }}
{{- with .namespace }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- include "kubevitals.selector" .root | nindent 2 }}
  {{- with .labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* The namespaces to watch, as a JSON array. An empty one means all. */}}
{{- define "kubevitals.namespaces" -}}
{{- $scope := .Values.scope }}
{{- $named := $scope.namespaces | default (ternary list (list .Release.Namespace) $scope.clusterScoped) }}
{{- if and $named $scope.excludeNamespaces }}
{{- fail "scope.excludeNamespaces is for an install that watches the whole cluster; shorten scope.namespaces instead" }}
{{- end }}
{{- toJson $named }}
{{- end }}

{{/* A role and its binding to the operator. Takes root, suffix and rules; with a namespace, the role is a Role. */}}
{{- define "kubevitals.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "kubevitals.metadata" . | nindent 2 }}
{{- if .aggregates }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {{ toJson .aggregates }}
{{- else }}
rules:
  {{- toYaml .rules | nindent 2 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "kubevitals.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ print .root.Release.Name .suffix | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
