"""The last stages of the short-read mapper, which make a read's records once its primary alignment is chosen."""
