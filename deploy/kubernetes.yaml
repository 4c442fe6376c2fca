# Two workers with a GPU each. In the namespace, clients take
#
#   FARHAND_WORKERS=farhand-0.farhand,farhand-1.farhand
#
# and the token, which you make first:
#
#   farhand certs keys farhand && kubectl create secret generic farhand --from-file=keys/token
#
# The kubelet's gRPC probes speak no TLS, so the port has none, and the token crosses the pod
# network in the clear. For TLS, replace --insecure, and probe with tcpSocket instead.
apiVersion: v1
kind: Service
metadata:
  name: farhand
spec:
  clusterIP: None
  # So that no resolver remembers a restarting worker as missing.
  publishNotReadyAddresses: true
  selector:
    app: farhand
  ports:
    - name: grpc
      port: 7070
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: farhand
spec:
  serviceName: farhand
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: farhand
  template:
    metadata:
      labels:
        app: farhand
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
      containers:
        - name: worker
          image: farhand # From deploy/Dockerfile, in your own registry.
          args:
            - --insecure
            - --token_file=/etc/farhand/token
            - --data_dir=/data
            - --metrics_listen=0.0.0.0:9070
          ports:
            - name: grpc
              containerPort: 7070
            - name: metrics
              containerPort: 9070
          resources:
            requests:
              cpu: "4"
            limits:
              memory: 32Gi
              nvidia.com/gpu: 1
          readinessProbe:
            grpc:
              port: 7070
          # Health also fails after a fatal GPU error. A restart loses every tensor, so be patient.
          livenessProbe:
            grpc:
              port: 7070
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: token
              mountPath: /etc/farhand
              readOnly: true
            - name: data
              mountPath: /data
            # The image's CUDA_CACHE_PATH. Compiled kernels then outlive a restart of the container.
            - name: cuda-cache
              mountPath: /var/cache/farhand
      volumes:
        - name: cuda-cache
          emptyDir: {}
        - name: token
          secret:
            secretName: farhand
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 100Gi
