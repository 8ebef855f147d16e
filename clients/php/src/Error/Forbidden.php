<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 403: the key lacks the scope. */
final class Forbidden extends Problem
{
}
