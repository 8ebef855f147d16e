<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 413. */
final class TooLarge extends Problem
{
}
