package target

// Where kubeadm and the kubelet look for their files, and where the API listens.
const (
	KubernetesDir = "/etc/kubernetes"
	KubernetesPKI = KubernetesDir + "/pki"
	KubeletPKI    = "/var/lib/kubelet/pki"
	APIPort       = 6443
)
