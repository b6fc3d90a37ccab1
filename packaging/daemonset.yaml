# Profiles every node all the time. Set the image and the server first: see docs/production.md.
apiVersion: v1
kind: Namespace
metadata:
  name: profile
  labels:
    # No stricter standard allows the node's PID namespace, or these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: profile
  namespace: profile
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: profile
  template:
    metadata:
      labels:
        app.kubernetes.io/name: profile
    spec:
      # Shows every process. Through the first one's root, it also leads to the node's cgroups and
      # to the names of the kubelet's logs, so no folder of the node is mounted.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: profile
          image: localhost/profile:0.1.0
          args:
            - daemon
            - --push=$(PUSH_URL)
            - --service-by=container
            - --label=host=$(NODE_NAME)
            - --dir=/var/lib/profile
            - --max-size=200M
            - --cache-size=200M
          env:
            - name: PUSH_URL
              value: http://pyroscope.monitoring:4040
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            # The daemon reads its limit on memory, and keeps within it.
            limits:
              cpu: 500m
              memory: 384Mi
          securityContext:
            # A container gets added capabilities only as root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # packaging/profile.service says what each is for. Where kernel.perf_event_paranoid
              # is above 2, as on Debian and Ubuntu, set that to 2 or add SYS_ADMIN.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, CHECKPOINT_RESTORE]
            # The usual policies of both keep a container from reading any other's /proc.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: profiles
              mountPath: /var/lib/profile
            # Anyone may write to such a volume, so the cache is a private folder within it.
            - name: cache
              mountPath: /var/cache
      volumes:
        - name: profiles
          emptyDir:
            sizeLimit: 256Mi
        - name: cache
          emptyDir:
            sizeLimit: 256Mi
