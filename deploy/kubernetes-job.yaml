# One job on four pods. It needs the Secret manyfold-key and the claim manyfold-data:
#   head -c 32 /dev/urandom | base64 | kubectl create secret generic manyfold-key --from-file=key=/dev/stdin
# Only pod 0 has to see the input. Keep completions, parallelism and MANYFOLD_WORKERS equal.
apiVersion: v1
kind: Service
metadata:
  name: manyfold-job
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: manyfold-job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: manyfold-job
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 3
  # Pod 0 coordinates, so its success is the job's, even if workers were lost on the way.
  successPolicy:
    rules:
      - succeededIndexes: "0"
  # Bad input and a missed tolerance would only repeat.
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes: {operator: In, values: [2, 3]}
  template:
    metadata:
      labels:
        app: manyfold-job
    spec:
      subdomain: manyfold-job
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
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
          args: [svd, /data/A.npy, -k, "20", -o, /data/A.svd, --resume, --wait, 10m]
          env:
            - {name: MANYFOLD_JOIN, value: "manyfold-job-0.manyfold-job:7946"}
            - {name: MANYFOLD_WORKERS, value: "4"}
            - {name: MANYFOLD_KEY_FILE, value: /etc/manyfold/key}
          resources:
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /etc/manyfold, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: key
          secret: {secretName: manyfold-key, defaultMode: 0440}
        - name: data
          persistentVolumeClaim: {claimName: manyfold-data}
