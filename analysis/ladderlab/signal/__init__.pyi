from .ratio import snr as snr
from .tools import Alignment as Alignment
from .tools import Clustering as Clustering
from .tools import align as align
from .tools import find_clusters as find_clusters
from .tools import find_period as find_period
from .tools import find_steps as find_steps
