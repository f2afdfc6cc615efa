# Three servers on one Postgres. Point haproxy.cfg at animat-0.animat, animat-1.animat and so on.
#
#   kubectl create secret generic animat --from-literal=db=postgresql://... --from-file=tokens
apiVersion: v1
kind: Service
metadata:
  name: animat
spec:
  clusterIP: None  # the proxy chooses the server, by population
  selector: {app: animat}
  ports:
    - {name: grpc, port: 7420}
    - {name: monitor, port: 7429}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: animat
spec:
  serviceName: animat
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: animat}
  template:
    metadata:
      labels: {app: animat}
    spec:
      enableServiceLinks: false  # those variables would begin with ANIMAT_, like the options
      containers:
        - name: animat
          image: animat
          env:
            - {name: ANIMAT_DB, valueFrom: {secretKeyRef: {name: animat, key: db}}}
            - {name: ANIMAT_TOKENS, value: /secrets/tokens}
            - {name: ANIMAT_BEHIND_PROXY, value: "true"}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
          resources:
            requests: {cpu: "2", memory: 3Gi}
          startupProbe:
            httpGet: {path: /health, port: 7429}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: 7429}
          # Not /health: a restart would not bring a lost database back.
          livenessProbe:
            httpGet: {path: /metrics, port: 7429}
            timeoutSeconds: 10
      volumes:
        - {name: secrets, secret: {secretName: animat}}
