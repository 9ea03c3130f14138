# No user id is fixed here, so OpenShift's restricted policy can choose one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      initContainers:
        - name: outpub-copy-kustomize
          image: quay.io/argoproj/argocd # kustomization.yaml makes it the repo server's own
          command: [cp, /usr/local/bin/kustomize, /usr/local/bin/helm, /outpub-tools]
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: outpub-tools
              mountPath: /outpub-tools
      containers:
        - name: outpub
          image: outpub # kustomization.yaml sets the registry
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            # Every Application that uses the plugin can read all that is below this path.
            - name: OUTPUB_FROM
              value: ssm://prod?region=eu-west-1
            - name: HOME
              value: /tmp
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: var-files
              mountPath: /var/run/argocd
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: outpub-plugin
              mountPath: /home/argocd/cmp-server/config/plugin.yaml
              subPath: plugin.yaml
            - name: outpub-tools
              mountPath: /usr/local/bin/kustomize
              subPath: kustomize
              readOnly: true
            - name: outpub-tools
              mountPath: /usr/local/bin/helm
              subPath: helm
              readOnly: true
            # Not the repo server's own /tmp, which holds other Applications' checkouts.
            - name: outpub-tmp
              mountPath: /tmp
      volumes:
        - name: outpub-plugin
          configMap:
            name: outpub-plugin
        - name: outpub-tools
          emptyDir: {}
        - name: outpub-tmp
          emptyDir: {}
