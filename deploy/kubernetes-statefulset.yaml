# A standing cluster. It needs the Secret manyfold-key:
#   head -c 32 /dev/urandom | base64 | kubectl create secret generic manyfold-key --from-file=key=/dev/stdin
# From any pod with that key: manyfold svd A.npy -k 20 --join manyfold:7946
apiVersion: v1
kind: Service
metadata:
  name: manyfold
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: manyfold
  ports:
    - {name: grpc, port: 7946, protocol: TCP}
    - {name: gossip, port: 7946, protocol: UDP}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: manyfold
spec:
  serviceName: manyfold
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: manyfold
  template:
    metadata:
      labels:
        app: manyfold
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manyfold
          image: manyfold
          imagePullPolicy: IfNotPresent
          args: [worker, --listen, ":7946", --join, "manyfold:7946", --health, ":7947", --log-format, json]
          env:
            - {name: MANYFOLD_KEY_FILE, value: /etc/manyfold/key}
          ports:
            - {name: grpc, containerPort: 7946, protocol: TCP}
            - {name: gossip, containerPort: 7946, protocol: UDP}
          readinessProbe:
            grpc: {port: 7947}
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 7947, service: liveness}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /etc/manyfold, readOnly: true}
      volumes:
        - name: key
          secret: {secretName: manyfold-key, defaultMode: 0440}
