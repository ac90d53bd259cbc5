<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Model-translated; no native speaker has checked it. -->
<TS version="2.1" language="fr" sourcelanguage="en">
<context>
<name>SilvaKey</name>
<message><source>3D viewer</source><translation>Vue 3D</translation></message>
<message><source>A  Add a species</source><translation>A  Ajouter une essence</translation></message>
<message><source>A Python that has SilvaKey already</source><translation>Un Python qui a déjà SilvaKey</translation></message>
<message><source>A file:</source><translation>Un fichier :</translation></message>
<message><source>A model file…</source><translation>Un fichier de modèle…</translation></message>
<message><source>Accept</source><translation>Accepter</translation></message>
<message><source>Accuracy (%)</source><translation>Exactitude (%)</translation></message>
<message><source>Alignment</source><translation>Recalage</translation></message>
<message><source>Architecture</source><translation>Architecture</translation></message>
<message><source>Calibrate a model</source><translation>Calibrer un modèle</translation></message>
<message><source>Cancel</source><translation>Annuler</translation></message>
<message><source>Check</source><translation>Vérifier</translation></message>
<message><source>Check the installation</source><translation>Vérifier l'installation</translation></message>
<message><source>Checkpoint</source><translation>Point de contrôle</translation></message>
<message><source>Classify a survey</source><translation>Classer un inventaire</translation></message>
<message><source>Classify tree species</source><translation>Identifier les essences</translation></message>
<message><source>Click the tree that gets these {count} points, or press Esc.</source><translation>Cliquez sur l'arbre qui reçoit ces {count} points, ou appuyez sur Échap.</translation></message>
<message><source>Columns of the sheet</source><translation>Colonnes de la fiche</translation></message>
<message><source>Compare architectures</source><translation>Comparer des architectures</translation></message>
<message><source>Confidence</source><translation>Confiance</translation></message>
<message><source>Confusion matrix</source><translation>Matrice de confusion</translation></message>
<message><source>Coordinate system of the cloud</source><translation>Système de coordonnées du nuage</translation></message>
<message><source>Coordinate system of the sheet</source><translation>Système de coordonnées de la fiche</translation></message>
<message><source>Credit for the data</source><translation>Source des données</translation></message>
<message><source>Cross-validated accuracy: {accuracy} on {trees} labelled trees. The queue picks hard trees, so the others often do better.</source><translation>Exactitude en validation croisée : {accuracy} sur {trees} arbres étiquetés. La file choisit des arbres difficiles ; les autres réussissent donc souvent mieux.</translation></message>
<message><source>Crown</source><translation>Houppier</translation></message>
<message><source>Crown base</source><translation>Base du houppier</translation></message>
<message><source>Crowns</source><translation>Houppiers</translation></message>
<message><source>Cut</source><translation>Couper</translation></message>
<message><source>Cut by the scan's edge</source><translation>Coupé par le bord du scan</translation></message>
<message><source>DBH</source><translation>DHP</translation></message>
<message><source>DBSCAN radius (m)</source><translation>Rayon de DBSCAN (m)</translation></message>
<message><source>Dask scheduler</source><translation>Ordonnanceur Dask</translation></message>
<message><source>Dead</source><translation>Mort</translation></message>
<message><source>Declination (degrees)</source><translation>Déclinaison (degrés)</translation></message>
<message><source>Declined: its stem was not scanned</source><translation>Non identifié : tronc non scanné</translation></message>
<message><source>Declined: no intensity</source><translation>Non identifié : pas d'intensité</translation></message>
<message><source>Declined: too sparse for the model</source><translation>Non identifié : trop peu dense pour le modèle</translation></message>
<message><source>Declined: torn between species</source><translation>Non identifié : plusieurs essences possibles</translation></message>
<message><source>Declined: unlike the training trees</source><translation>Non identifié : différent des arbres d'entraînement</translation></message>
<message><source>Demo on a simulated plot</source><translation>Démonstration sur une placette simulée</translation></message>
<message><source>Device</source><translation>Matériel de calcul</translation></message>
<message><source>Dimension with tree ids</source><translation>Dimension des numéros d'arbre</translation></message>
<message><source>Dimension with true species</source><translation>Dimension des essences réelles</translation></message>
<message><source>Dimension with true tree ids</source><translation>Dimension des numéros d'arbre réels</translation></message>
<message><source>Drag a line through the tree to split it.</source><translation>Tracez une ligne à travers l'arbre pour le diviser.</translation></message>
<message><source>Draw around the points to move.</source><translation>Entourez les points à déplacer.</translation></message>
<message><source>Engine</source><translation>Moteur</translation></message>
<message><source>Engine…</source><translation>Moteur…</translation></message>
<message><source>Epochs</source><translation>Époques</translation></message>
<message><source>Evaluate a model</source><translation>Évaluer un modèle</translation></message>
<message><source>FOR-species20K submission</source><translation>Soumission FOR-species20K</translation></message>
<message><source>Field sheet</source><translation>Fiche de terrain</translation></message>
<message><source>Find trees</source><translation>Détecter les arbres</translation></message>
<message><source>Folder of wheels</source><translation>Dossier de wheels</translation></message>
<message><source>Folds</source><translation>Plis</translation></message>
<message><source>Height</source><translation>Hauteur</translation></message>
<message><source>Height (m)</source><translation>Hauteur (m)</translation></message>
<message><source>Import an author's checkpoint</source><translation>Importer un point de contrôle des auteurs</translation></message>
<message><source>In the field</source><translation>Sur le terrain</translation></message>
<message><source>Input recipe</source><translation>Préparation de l'entrée</translation></message>
<message><source>Install</source><translation>Installer</translation></message>
<message><source>Install or repair the engine</source><translation>Installer ou réparer le moteur</translation></message>
<message><source>Install the chart (2 MB)</source><translation>Installer le graphique (2 Mo)</translation></message>
<message><source>Its height is uncertain</source><translation>Hauteur incertaine</translation></message>
<message><source>Label a few trees of each species, then press Learn.</source><translation>Étiquetez quelques arbres de chaque essence, puis appuyez sur Apprendre.</translation></message>
<message><source>Label plot</source><translation>Étiqueter la placette</translation></message>
<message><source>Label trees</source><translation>Étiqueter des arbres</translation></message>
<message><source>Labels</source><translation>Étiquettes</translation></message>
<message><source>Lasso</source><translation>Lasso</translation></message>
<message><source>Learn</source><translation>Apprendre</translation></message>
<message><source>Learning</source><translation>Apprentissage</translation></message>
<message><source>Least DBH surveyed (cm)</source><translation>Diamètre de précomptage (cm)</translation></message>
<message><source>Least tree height (m)</source><translation>Hauteur minimale d'un arbre (m)</translation></message>
<message><source>Licence</source><translation>Licence</translation></message>
<message><source>List models</source><translation>Lister les modèles</translation></message>
<message><source>Merge</source><translation>Fusionner</translation></message>
<message><source>Model</source><translation>Modèle</translation></message>
<message><source>Model to adapt</source><translation>Modèle à adapter</translation></message>
<message><source>Models</source><translation>Modèles</translation></message>
<message><source>Name single trees</source><translation>Identifier des arbres isolés</translation></message>
<message><source>No field tree</source><translation>Aucun arbre de terrain</translation></message>
<message><source>No model: I label from nothing</source><translation>Aucun modèle : je pars de zéro</translation></message>
<message><source>Not a tree</source><translation>Pas un arbre</translation></message>
<message><source>Not saved: {error}</source><translation>Non enregistré : {error}</translation></message>
<message><source>Only check</source><translation>Vérifier seulement</translation></message>
<message><source>Other sources</source><translation>Autres sources</translation></message>
<message><source>Output folder</source><translation>Dossier de sortie</translation></message>
<message><source>Package index, or none</source><translation>Index de paquets, ou none</translation></message>
<message><source>Plot boundaries</source><translation>Limites des placettes</translation></message>
<message><source>Plot boundary</source><translation>Limite de la placette</translation></message>
<message><source>Plot centre (x y)</source><translation>Centre de la placette (x y)</translation></message>
<message><source>Plot id</source><translation>Numéro de placette</translation></message>
<message><source>Plot radius (m)</source><translation>Rayon de la placette (m)</translation></message>
<message><source>Plots</source><translation>Placettes</translation></message>
<message><source>Plots to leave out</source><translation>Placettes à exclure</translation></message>
<message><source>Point cloud</source><translation>Nuage de points</translation></message>
<message><source>Point clouds</source><translation>Nuages de points</translation></message>
<message><source>Points</source><translation>Points</translation></message>
<message><source>Points per tile</source><translation>Points par tuile</translation></message>
<message><source>Predictions</source><translation>Prédictions</translation></message>
<message><source>Queue</source><translation>File</translation></message>
<message><source>Redo</source><translation>Rétablir</translation></message>
<message><source>Region</source><translation>Région</translation></message>
<message><source>Remove</source><translation>Supprimer</translation></message>
<message><source>Reopen a run or survey…</source><translation>Rouvrir un résultat ou un inventaire…</translation></message>
<message><source>Repair</source><translation>Réparer</translation></message>
<message><source>Report</source><translation>Rapport</translation></message>
<message><source>Reshaped by a person</source><translation>Remodelé à la main</translation></message>
<message><source>Review</source><translation>Révision</translation></message>
<message><source>Rows are your labels, or else the field species. Columns are the model's answers. Click a cell to select its trees.</source><translation>Les lignes sont vos étiquettes, à défaut les essences du terrain. Les colonnes sont les réponses du modèle. Cliquez sur une cellule pour sélectionner ses arbres.</translation></message>
<message><source>Run</source><translation>Lancer</translation></message>
<message><source>Folder of a run</source><translation>Dossier d'un résultat</translation></message>
<message><source>Save the model…</source><translation>Enregistrer le modèle…</translation></message>
<message><source>Score a run against a field sheet</source><translation>Comparer un résultat à une fiche de terrain</translation></message>
<message><source>Scores</source><translation>Scores</translation></message>
<message><source>Seed</source><translation>Graine aléatoire</translation></message>
<message><source>Segmentation method</source><translation>Méthode de segmentation</translation></message>
<message><source>Select the trees to merge first, with Ctrl and a click.</source><translation>Sélectionnez d'abord les arbres à fusionner, avec Ctrl et un clic.</translation></message>
<message><source>Sensor</source><translation>Capteur</translation></message>
<message><source>Settings</source><translation>Réglages</translation></message>
<message><source>Settings to vary</source><translation>Réglages à faire varier</translation></message>
<message><source>SilvaKey was updated, and its engine is outdated. Update it under Plugins, SilvaKey, Engine, or run silvakey:install.</source><translation>SilvaKey a été mis à jour, et son moteur est périmé. Mettez-le à jour sous Extensions, SilvaKey, Moteur, ou lancez silvakey:install.</translation></message>
<message><source>SilvaKey's engine is not installed. Install it under Plugins, SilvaKey, Engine, or run silvakey:install.</source><translation>Le moteur de SilvaKey n'est pas installé. Installez-le sous Extensions, SilvaKey, Moteur, ou lancez silvakey:install.</translation></message>
<message><source>Simulate labelled trees</source><translation>Simuler des arbres étiquetés</translation></message>
<message><source>Source</source><translation>Source</translation></message>
<message><source>Space</source><translation>Espace</translation></message>
<message><source>Species</source><translation>Essence</translation></message>
<message><source>Species model</source><translation>Modèle d'essences</translation></message>
<message><source>Species of the site</source><translation>Essences du site</translation></message>
<message><source>Split</source><translation>Partage</translation></message>
<message><source>Split in</source><translation>Diviser en</translation></message>
<message><source>Start</source><translation>Départ</translation></message>
<message><source>Summary</source><translation>Résumé</translation></message>
<message><source>Table of plots</source><translation>Table des placettes</translation></message>
<message><source>That takes none of the tree's points.</source><translation>Cela ne prend aucun point de l'arbre.</translation></message>
<message><source>The engine is {python}.</source><translation>Le moteur est {python}.</translation></message>
<message><source>The engine takes a download of about {download} GB, and {disk} GB in {folder}. It gets torch for {device}. It needs no administrator, and leaves QGIS's Python as it is.</source><translation>Le moteur demande un téléchargement d'environ {download} Go, et {disk} Go dans {folder}. Il reçoit torch pour {device}. Il ne demande aucun droit d'administrateur et ne modifie pas le Python de QGIS.</translation></message>
<message><source>The engine's Python</source><translation>Python du moteur</translation></message>
<message><source>The layer {name} is not a file on this computer. Export it as LAZ.</source><translation>La couche {name} n'est pas un fichier de cet ordinateur. Exportez-la en LAZ.</translation></message>
<message><source>The run was in a temporary folder, and is now in {folder}.</source><translation>Le résultat était dans un dossier temporaire ; il est maintenant dans {folder}.</translation></message>
<message><source>The sheet lists</source><translation>Étendue de la fiche</translation></message>
<message><source>Too few points to name</source><translation>Trop peu de points pour l'identifier</translation></message>
<message><source>Train or adapt a model</source><translation>Entraîner ou adapter un modèle</translation></message>
<message><source>Training data</source><translation>Données d'entraînement</translation></message>
<message><source>Training preset</source><translation>Préréglage d'entraînement</translation></message>
<message><source>Tree</source><translation>Arbre</translation></message>
<message><source>Trees</source><translation>Arbres</translation></message>
<message><source>Trees under review</source><translation>Arbres en révision</translation></message>
<message><source>Trials</source><translation>Essais</translation></message>
<message><source>Tune an architecture</source><translation>Régler une architecture</translation></message>
<message><source>Undo</source><translation>Défaire</translation></message>
<message><source>Update</source><translation>Mettre à jour</translation></message>
<message><source>Update a run with its edits</source><translation>Mettre un résultat à jour avec ses modifications</translation></message>
<message><source>Workers</source><translation>Processus de calcul</translation></message>
<message><source>Your own species codes</source><translation>Vos propres codes d'essence</translation></message>
<message><source>broadleaf</source><translation>feuillu</translation></message>
<message><source>conifer</source><translation>résineux</translation></message>
<message><source>dead</source><translation>mort</translation></message>
<message><source>model</source><translation>modèle</translation></message>
<message><source>not a tree</source><translation>pas un arbre</translation></message>
<message><source>or a folder</source><translation>ou un dossier</translation></message>
<message><source>or a model file</source><translation>ou un fichier de modèle</translation></message>
<message><source>person</source><translation>personne</translation></message>
<message><source>simulated</source><translation>simulé</translation></message>
<message><source>unknown</source><translation>inconnu</translation></message>
<message><source>{count} trees selected</source><translation>{count} arbres sélectionnés</translation></message>
<message><source>{labelled} of {trees} trees reviewed</source><translation>{labelled} arbres revus sur {trees}</translation></message>
<message><source>{trees} trees, read as {columns}</source><translation>{trees} arbres, lus comme {columns}</translation></message>
</context>
</TS>
