# Runs a sweep from within the cluster, so that no laptop has to stay awake. Apply role.yaml first.
# The claim `sweeps` holds sweep.yaml and the code, and receives the results.
apiVersion: batch/v1
kind: Job
metadata: {name: trimtab-controller}
spec:
  template:
    spec:
      serviceAccountName: trimtab
      restartPolicy: OnFailure # running the same command again continues the sweep
      containers:
        - name: controller
          image: registry.example/trimtab:latest # any image with trimtab and kubectl on its PATH
          command: [trimtab, run, sweep.yaml]
          workingDir: /sweeps
          volumeMounts: [{name: sweeps, mountPath: /sweeps}]
      volumes: [{name: sweeps, persistentVolumeClaim: {claimName: sweeps}}]
